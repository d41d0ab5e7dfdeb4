for (const search of document.querySelectorAll(".search")) {
  const input = search.querySelector("input");
  const rows = [...search.nextElementSibling.querySelectorAll("tbody tr")];
  const texts = rows.map((row) => row.textContent.toLowerCase());
  input.oninput = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    rows.forEach((row, index) => (row.hidden = !words.every((word) => texts[index].includes(word))));
    const visibleCount = rows.filter((row) => !row.hidden).length;
    search.querySelector("output").value = `${visibleCount} of ${rows.length} rules`;
  };
  input.oninput();
  search.hidden = false;
}

// Expand collapsed sections before printing.
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details:not(.source)")) details.open = true;
});
