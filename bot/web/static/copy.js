// Copy buttons stay hidden without this script, and over plain HTTP, where a page gets no clipboard.
for (const button of document.querySelectorAll("[data-copies]")) {
  const source = document.getElementById(button.dataset.copies);
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(source);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}

// A link to an editor, in which the text is to be pasted.
for (const link of document.querySelectorAll("[data-also-copies]")) {
  const source = document.getElementById(link.dataset.alsoCopies);
  link.addEventListener("click", () => navigator.clipboard?.writeText(source.textContent));
}
