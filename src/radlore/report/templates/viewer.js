for (const viewer of document.querySelectorAll(".viewer")) {
  const picture = viewer.querySelector("svg.slices");
  const slider = viewer.querySelector("input[type=range]");
  const heights = JSON.parse(slider.dataset.heights);
  const show = () => {
    const box = picture.viewBox.baseVal;
    box.y = slider.valueAsNumber * box.height;
    viewer.querySelector("output").textContent =
      `Slice ${slider.valueAsNumber + 1} of ${heights.length}, z = ${heights[slider.valueAsNumber]} mm`;
    for (const toggle of viewer.querySelectorAll("input[type=checkbox]")) {
      picture.querySelector(`.${toggle.value}`).style.visibility = toggle.checked ? "visible" : "hidden";
    }
  };
  picture.addEventListener("wheel", (event) => {
    event.preventDefault();
    slider.valueAsNumber -= Math.sign(event.deltaY);
    show();
  }, { passive: false });
  viewer.addEventListener("input", show);
  window.addEventListener("pageshow", show);
}
