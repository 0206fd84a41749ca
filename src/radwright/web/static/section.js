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
    this.editor.addEventListener("input", () => this.offerRestore());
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
    fillList(this.part(".flags"), draft.flags.map((flag) => `Check ${flag}`));
    fillList(this.part(".chips"), draft.findings.length ? draft.findings : ["no finding"]);
    this.part(".stated").hidden = false;
    const ranked = Object.entries(draft.probabilities ?? {}).sort(([, a], [, b]) => b - a);
    this.part(".bars").replaceChildren(...ranked.map(bar));
    this.part(".probabilities").hidden = !ranked.length;
    this.offerRestore();
  }

  offerRestore() {
    this.part(".restore").hidden = !this.isCorrected;
  }
}

function bar([finding, value]) {
  const share = element("span", {}, `${Math.round(100 * value)}%`);
  return element("label", {}, element("span", {}, finding), element("progress", { value }), share);
}
