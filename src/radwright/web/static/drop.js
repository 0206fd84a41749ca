/** Call `take` with a promise of the files that are dropped on the page, those in folders too. */
export function onDrop(take) {
  const handle = (name, act) =>
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault(); // or the browser would leave the page to show the file
      document.body.classList.toggle("dragging", name === "dragover");
      act?.(event.dataTransfer);
    });
  handle("dragover");
  handle("dragleave");
  handle("drop", ({ items }) => {
    const files = [...items].filter((item) => item.kind === "file").map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesOf(entry) : item.getAsFile();
    });
    take(Promise.all(files).then((found) => found.flat()));
  });
}

async function filesOf(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    // A folder is listed a hundred entries at a time.
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return files;
    files.push(...(await Promise.all(entries.map(filesOf))).flat());
  }
}
