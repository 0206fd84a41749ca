import { send, sendJson, useToken } from "./api.js";
import { byId, fillList } from "./dom.js";
import { onDrop } from "./drop.js";
import { Section } from "./section.js";
import { showPictures } from "./viewer.js";

const INPUTS = {
  xray: ["an X-ray", "X-ray: PNG, JPEG or DICOM, one view or several"],
  ct: ["a CT", "CT: a NIfTI volume, or a DICOM series"],
};

let service;
let source = {}; // the form fields that name the open case
let sections = [];
let studyNumber = 0;
let busy = false;

const hasUnsavedEdits = () => sections.some((section) => section.isUnsaved);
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
    if (error.status !== 401 || byId("token").value) throw error;
  });
  byId("sign-in").hidden = Boolean(service);
  if (!service) return byId("token").focus();
  const reads = service.models.map((model) => model.reads);
  const inputs = reads.filter((kind) => kind in INPUTS).map((kind) => INPUTS[kind]);
  byId("wanted").textContent = `Drop ${inputs.map(([name]) => name).join(" or ")}`;
  byId("formats").textContent = inputs.map(([, formats]) => formats).join("\n");
  byId("drop").hidden = !inputs.length;
  byId("series").hidden = !reads.includes("ct");
  byId("paste").hidden = !reads.includes("text");
  byId("table").hidden = !service.study_count;
  byId("number").max = service.study_count;
  byId("count").textContent = `of ${service.study_count.toLocaleString("en")}`;
  if (service.study_count && !sections.length) return openStudy(1);
}

function leaveCaseFor(open) {
  if (!busy && service && mayLeaveCase()) attempt("Drafting…", open);
}

async function openFiles(files) {
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (bytes > service.upload_mb * 1e6) {
    throw new Error(`The upload is over ${service.upload_mb} MB. Send less, or raise --upload-mb.`);
  }
  const title = files.length === 1 ? files[0].name : `${files.length} files`;
  return openCase({ files }, title);
}

async function openStudy(number) {
  const row = await send(`studies/${number}`);
  // A study that cannot be drafted must not bar the way to the next, or show another's draft.
  byId("number").value = studyNumber = number;
  closeCase();
  const isHeldOut = ["val", "test"].includes(row.split);
  const title = `Study ${row.id}${isHeldOut ? ` (${row.split}: never trained on)` : ""}`;
  return openCase({ study: row.id }, title, row);
}

function closeCase() {
  sections = [];
  showPictures([]);
  byId("case").hidden = byId("save").hidden = true;
}

async function openCase(fields, title, row = {}) {
  const { reads, drafts, previews, warnings } = await send("drafts", { ...fields, previews: true });
  source = fields;
  sections = drafts.map(Section.ofDraft);
  if (reads === "text") sections.unshift(new Section("findings", fields.findings ?? row.findings));
  for (const section of sections) section.part(".restore").onclick = () => restore(section);
  if (sections.length > 1) Object.assign(sections[1].part(".again"), { hidden: false, onclick: draftAgain });
  sections[0].part(".probabilities").open = true;

  showPictures(previews, reads);
  byId("title").textContent = title;
  fillList(byId("warnings"), warnings);
  byId("sections").replaceChildren(...sections.map((section) => section.card));
  const reference = [reads !== "text" && row.findings, row.impression].filter(Boolean);
  byId("reference-text").textContent = reference.join("\n\n");
  byId("reference").hidden = !reference.length;
  byId("empty").hidden = true;
  byId("case").hidden = byId("save").hidden = false;
  if (!fields.study) byId("title").focus();
  return drafts.some((draft) => draft.saved !== null) ? "Showing your saved correction." : "";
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
    const draft = await sendJson("impressions", { findings: findings.text, study: source.study });
    impression.describe(draft);
    impression.text = draft.text;
  });
}

async function save() {
  const drafted = sections.filter((section) => section.draft);
  if (sections.some((section) => !section.text.trim())) throw new Error("A section is empty. Fill it in.");
  const drafts = drafted.map(({ draft, text }) => ({ ...draft, corrected: text }));
  const given = sections[0].draft ? {} : { findings: sections[0].text };
  const { changed } = await send("corrections", { ...source, ...given, drafts: JSON.stringify(drafts) });
  for (const section of sections) section.savedText = section.text;
  return changed.length ? "Saved." : "Saved. The draft is unchanged, so it teaches nothing.";
}

function goTo(number) {
  byId("number").value = studyNumber;
  if (number >= 1 && number <= service.study_count) leaveCaseFor(() => openStudy(number));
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
onSubmit("paste", () => leaveCaseFor(() => openCase({ findings: byId("pasted").value }, "Pasted findings")));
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
byId("sections").oninput = () => (byId("status").textContent = hasUnsavedEdits() ? "Unsaved edits." : "");
addEventListener("keydown", (event) => {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey) || !sections.length) return;
  event.preventDefault();
  byId("save").click();
});
addEventListener("beforeunload", (event) => {
  if (hasUnsavedEdits()) event.preventDefault();
});
attempt("Loading…", start);
