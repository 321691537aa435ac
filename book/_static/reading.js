// Two things that a small screen needs: figures that enlarge, and drawers that close.
(() => {
  function enlarge(image) {
    const dialog = document.createElement("dialog");
    dialog.className = "enlarged";
    dialog.ariaLabel = "Enlarged figure";
    const close = Object.assign(document.createElement("button"), { textContent: "Close" });
    dialog.append(close, Object.assign(new Image(), { src: image.src, alt: image.alt }));
    dialog.addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => {
      dialog.remove();
      if (history.state === "enlarged") history.back();
    });
    document.body.appendChild(dialog).showModal();
    history.pushState("enlarged", "");  // it looks like a page, so Back must close it
  }
  addEventListener("popstate", () => document.querySelector("dialog.enlarged")?.close());

  for (const image of document.querySelectorAll(".bd-article figure img")) {
    const button = Object.assign(document.createElement("button"), { textContent: "Enlarge" });
    button.className = "enlarge";
    image.after(button);
    for (const control of [image, button]) control.addEventListener("click", () => enlarge(image));
  }

  // The theme leaves a drawer open after a link to a place on the same page.
  document.addEventListener("click", ({ target }) => target.closest("a")?.closest("dialog")?.close());
})();
