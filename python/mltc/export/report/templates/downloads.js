// Figures are downloaded from the page itself, so that it needs no other file.
const PNG_SCALE = 3;

function convertToPng(image) {
  const canvas = document.createElement("canvas");
  canvas.width = PNG_SCALE * image.naturalWidth;
  canvas.height = PNG_SCALE * image.naturalHeight;
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL();
}

function downloadFile(name, url) {
  Object.assign(document.createElement("a"), { download: name, href: url }).click();
}

for (const button of document.querySelectorAll("figcaption button")) {
  const figure = button.closest("figure");
  const image = figure.querySelector("img");
  const { format } = button.dataset;
  button.onclick = () => downloadFile(`${figure.dataset.name}.${format}`, format === "svg" ? image.src : convertToPng(image));
}
