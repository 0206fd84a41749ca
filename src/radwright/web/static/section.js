import { byId, element, fillList } from "./dom.js";

const TITLES = { findings: "Findings", impression: "Impression", both: "Report" };

/** One section's editor. Without a draft it holds the findings that the user gave. */
export class Section {
  constructor(name, text) {
    this.name = name;
    this.card = byId("section").content.firstElementChild.cloneNode(true);
    this.editor = Object.assign(this.part("textarea"), { id: `text-${name}`, value: text });
    this.savedText = this.text;
    Object.assign(this.part("label"), { htmlFor: this.editor.id, textContent: TITLES[name] });
    this.part(".stated").hidden = true;
    this.editor.addEventListener("input", () => this.markCorrected());
  }

  static ofDraft(draft) {
    const section = new Section(draft.section, draft.saved ?? draft.text);
    section.describe(draft);
    return section;
  }

  get text() {
    return this.editor.value;
  }

  set text(text) {
    this.editor.value = text;
    this.editor.dispatchEvent(new Event("input", { bubbles: true }));
  }

  get isUnsaved() {
    return this.text !== this.savedText;
  }

  get isCorrected() {
    return Boolean(this.draft) && this.text !== this.draft.text;
  }

  part(selector) {
    return this.card.querySelector(selector);
  }

  describe(draft) {
    this.draft = draft;
    fillList(this.part(".flags.own"), draft.flags.map((flag) => `Check ${flag}`));
    fillList(this.part(".chips"), draft.findings.length ? draft.findings : ["no finding"]);
    this.part(".stated").hidden = false;
    const ranked = Object.entries(draft.probabilities ?? {}).sort(([, a], [, b]) => b - a);
    this.part(".bars").replaceChildren(...ranked.map((entry) => bar(...entry, draft.findings)));
    this.part(".probabilities").hidden = !ranked.length;
    this.markCorrected();
  }

  /** What someone else saved, if that is not what the editor holds. */
  showOther(text) {
    const differs = text && text !== this.text.trim();
    fillList(this.part(".other"), differs ? [`Saved meanwhile: ${text}`] : []);
  }

  markCorrected() {
    this.part(".restore").hidden = !this.isCorrected;
    this.card.classList.toggle("corrected", this.isCorrected);
  }
}

function bar(finding, value, stated) {
  const share = element("span", {}, `${Math.round(100 * value)}%`);
  const className = stated.includes(finding) ? "chosen" : "";
  return element("label", { className }, element("span", {}, finding), element("progress", { value }), share);
}
