// Make a link to the page's source save it, and not show it. See _ext/downloads.py.

// Only now is it known where the site stands, and so where the links to other pages should lead.
function saveFile(name, text, placeholder) {
  const site = new URL(document.documentElement.dataset.content_root, location).href;
  const linked = text.replaceAll(placeholder, () => site.replaceAll("(", "%28").replaceAll(")", "%29"));
  const href = URL.createObjectURL(new Blob([linked], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

for (const link of document.querySelectorAll(".dropdown-download-buttons a")) {
  if (!link.pathname.endsWith(".html")) link.download = "";
  link.removeAttribute("target");
}

// A page opened from disk cannot fetch a file, so a script beside the file calls saveFile.
for (const link of document.querySelectorAll(".btn-download-source-button, .run-it a:first-child")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.head.append(Object.assign(document.createElement("script"), { src: `${link.href}.js` }));
  });
}
