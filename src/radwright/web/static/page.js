import { send, sendJson, useToken } from "./api.js";
import { byId, fillList } from "./dom.js";
import { onDrop } from "./drop.js";
import { Section } from "./section.js";
import { showPictures } from "./viewer.js";

const INPUTS = {
  xray: ["an X-ray", "X-ray: PNG, JPEG or DICOM, one view or several"],
  ct: ["a CT", "CT: a NIfTI volume, or a DICOM series"],
};

const MOST_NAMES = 4;

let service;
let source = {}; // the form fields that name the open case
let reads; // xray, ct or text
let sections = [];
let summarised; // the findings that the impression was drafted from
let studyNumber = 0;
let busy = false;

const hasUnsavedEdits = () => sections.some((section) => section.isUnsaved);
const isStudy = (number) => Number.isInteger(number) && number >= 1 && number <= service.study_count;
const shownNumber = () => Number(location.hash.slice(1));
const mayLeaveCase = () => !hasUnsavedEdits() || confirm("Discard your unsaved edits?");

/** Do one thing at a time, and say how it went. `work` returns the message for success. */
async function attempt(doing, work) {
  if (busy) return;
  setBusy(true);
  byId("error").hidden = true;
  byId("status").textContent = doing;
  let outcome = "";
  try {
    outcome = await work();
  } catch (error) {
    Object.assign(byId("error"), { textContent: error.message, hidden: false });
    byId("error").scrollIntoView({ block: "nearest" });
    if (error.status === 401) byId("sign-in").hidden = false;
  }
  setBusy(false);
  byId("status").textContent = hasUnsavedEdits() ? "Unsaved edits." : (outcome ?? "");
}

function setBusy(state) {
  busy = state;
  byId("report").ariaBusy = state;
  for (const section of sections) section.editor.readOnly = state;
}

async function start() {
  service = await send("service").catch((error) => {
    if (error.status !== 401) throw error;
    if (byId("token").value) throw new Error("Wrong token. Type the server's RADWRIGHT_TOKEN.");
  });
  byId("sign-in").hidden = Boolean(service);
  if (!service) return byId("token").focus();
  const served = service.models.map((model) => model.reads);
  const inputs = served.filter((kind) => kind in INPUTS).map((kind) => INPUTS[kind]);
  byId("wanted").textContent = `Drop ${inputs.map(([name]) => name).join(" or ")}`;
  byId("formats").textContent = inputs.map(([, formats]) => formats).join("\n");
  byId("drop").hidden = !inputs.length;
  byId("series").hidden = !served.includes("ct");
  byId("paste").hidden = !served.includes("text");
  byId("table").hidden = !service.study_count;
  byId("number").max = service.study_count;
  byId("count").textContent = `of ${service.study_count.toLocaleString("en")}`;
  if (service.study_count && !sections.length) return openStudy(isStudy(shownNumber()) ? shownNumber() : 1);
}

function leaveCaseFor(open) {
  if (!busy && service && mayLeaveCase()) attempt("Drafting…", open);
}

async function openFiles(files) {
  closeCase();
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (bytes > service.upload_mb * 1e6) {
    throw new Error(`The upload is over ${service.upload_mb} MB. Send less, or raise --upload-mb.`);
  }
  const names = files.map((file) => file.name);
  const rest = names.length > MOST_NAMES ? ` and ${names.length - MOST_NAMES} more` : "";
  return openCase({ files }, names.slice(0, MOST_NAMES).join(", ") + rest).catch((error) => {
    error.message = withOwnNames(error.message, files);
    throw error;
  });
}

/** A file's name may be a patient's, so the server knows each only by its number. */
function withOwnNames(message, files) {
  return message.replace(/upload[\\/]file-(\d+)(\.[a-z]+)*/g, (_, number) => files[number - 1].name);
}

async function openPasted() {
  closeCase();
  return openCase({ findings: byId("pasted").value }, "Pasted findings");
}

async function openStudy(number) {
  const row = await send(`studies/${number}`);
  studyNumber = number; // even if it cannot be drafted, which must not bar the way to the next
  closeCase(number);
  const isHeldOut = ["val", "test"].includes(row.split);
  const title = `Study ${row.id}${isHeldOut ? ` (${row.split}: never trained on)` : ""}`;
  return openCase({ study: row.id }, title, row);
}

/** A case that is refused must not show another's draft. A reload returns to `nextNumber`. */
function closeCase(nextNumber = "") {
  byId("number").value = nextNumber;
  history.replaceState(null, "", nextNumber ? `#${nextNumber}` : location.pathname);
  sections = [];
  showPictures([]);
  byId("case").hidden = byId("save").hidden = true;
}

async function openCase(fields, title, row = {}) {
  const answer = await send("drafts", { ...fields, previews: true });
  const { drafts, previews, warnings } = answer;
  source = fields;
  reads = answer.reads;
  sections = drafts.map(Section.ofDraft);
  const findings = drafts[0].saved_findings ?? fields.findings ?? row.findings;
  if (reads === "text") sections.unshift(new Section("findings", findings));
  for (const section of sections) section.part(".restore").onclick = () => restore(section);
  if (sections.length > 1) Object.assign(sections[1].part(".again"), { hidden: false, onclick: draftAgain });
  summarised = sections[0].text;
  sections[0].part(".probabilities").open = true;

  showPictures(previews, reads);
  byId("title").textContent = title;
  fillList(byId("warnings"), warnings.map((warning) => withOwnNames(warning, fields.files)));
  byId("sections").replaceChildren(...sections.map((section) => section.card));
  const reference = [reads !== "text" && row.findings, row.impression].filter(Boolean);
  byId("reference-text").textContent = reference.join("\n\n");
  byId("reference").hidden = !reference.length;
  byId("empty").hidden = true;
  byId("case").hidden = byId("save").hidden = false;
  if (!fields.study) byId("title").focus();
  return drafts.some((draft) => draft.saved !== null) ? "Showing the saved correction." : "";
}

function mayReplace(section) {
  return !busy && (!(section.isUnsaved && section.isCorrected) || confirm("Discard your edits here?"));
}

function restore(section) {
  if (!mayReplace(section)) return;
  section.text = section.draft.text;
  section.editor.focus();
}

function draftAgain() {
  const [findings, impression] = sections;
  if (!mayReplace(impression)) return;
  attempt("Drafting…", async () => {
    const { case: name, saved, saved_findings } = impression.draft;
    const draft = await sendJson("impressions", { findings: findings.text, study: source.study, case: name, reads });
    summarised = findings.text;
    impression.describe({ ...draft, saved, saved_findings }); // a later save has not been shown
    impression.text = draft.text;
  });
}

async function save() {
  const drafted = sections.filter((section) => section.draft);
  if (sections.some((section) => !section.text.trim())) throw new Error("A section is empty. Fill it in.");
  const drafts = drafted.map(({ draft, text }) => ({ ...draft, corrected: text }));
  const given = sections[0].draft ? {} : { findings: sections[0].text };
  const fields = { ...source, ...given, drafts: JSON.stringify(drafts) };
  const { changed, stored } = await send("corrections", fields).catch(explainConflict);
  noteStored(stored);
  for (const section of sections) {
    section.savedText = section.text;
    section.showOther(null);
  }
  return changed.length ? "Saved." : "Saved. The draft is unchanged, so it teaches nothing.";
}

/** The server lets a save replace only what its drafts say that the reader has seen. */
function noteStored(stored) {
  for (const { draft, name } of sections) if (draft) Object.assign(draft, stored[name]);
}

function explainConflict(error) {
  if (error.status !== 409) throw error;
  const { stored } = error.answer;
  noteStored(stored);
  for (const section of sections) {
    section.showOther(section.draft ? section.draft.saved : stored.impression.saved_findings);
  }
  throw new Error(
    "Not saved: another correction of this case was saved after you opened it. " +
      "It is shown under your text. Save again to replace it.",
  );
}

function goTo(number) {
  byId("number").value = shownNumber() || "";
  if (isStudy(number)) leaveCaseFor(() => openStudy(number));
}

function noteEdit() {
  byId("status").textContent = hasUnsavedEdits() ? "Unsaved edits." : "";
  const [findings, impression] = sections;
  if (impression) impression.part(".outdated").hidden = findings.text.trim() === summarised.trim();
}

function onSubmit(id, act) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    act();
  });
}

onSubmit("sign-in", () => {
  useToken(byId("token").value);
  attempt("Loading…", start);
});
onSubmit("go", () => goTo(byId("number").valueAsNumber));
onSubmit("paste", () => leaveCaseFor(openPasted));
onDrop((files) => leaveCaseFor(async () => openFiles(await files)));
for (const input of [byId("files"), byId("folder")]) {
  input.onchange = () => {
    const files = [...input.files];
    input.value = ""; // so that the same file can be chosen again
    if (files.length) leaveCaseFor(() => openFiles(files));
  };
}
byId("previous").onclick = () => goTo(studyNumber - 1);
byId("next").onclick = () => goTo(studyNumber + 1);
byId("save").onclick = () => attempt("Saving…", save);
byId("sections").oninput = noteEdit;
addEventListener("keydown", (event) => {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey) || !sections.length) return;
  event.preventDefault();
  byId("save").click();
});
addEventListener("beforeunload", (event) => {
  if (hasUnsavedEdits()) event.preventDefault();
});
attempt("Loading…", start);
