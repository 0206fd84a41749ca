import { byId } from "./dom.js";

/** An X-ray's views or a CT's slices, one at a time. */
export function showPictures(pictures, reads) {
  const slider = byId("slider");
  const show = () => {
    const name = `${reads === "ct" ? "Slice" : "View"} ${slider.value} of ${pictures.length}`;
    Object.assign(byId("picture"), { src: pictures[slider.value - 1], alt: name });
    byId("shown").textContent = name;
  };
  byId("viewer").hidden = !pictures.length;
  slider.parentElement.hidden = pictures.length < 2;
  slider.max = pictures.length;
  slider.value = reads === "ct" ? Math.ceil(pictures.length / 2) : 1;
  slider.oninput = show;
  if (pictures.length) show();
}
