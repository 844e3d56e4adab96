  // A word has a space on either side, so that a search finds whole words only.
  const spaced = text => ` ${text.normalize().toLowerCase().trim().split(/\s+/).join(" ")} `;

  for (const form of document.forms) {
    const items = [...form.closest("section").querySelectorAll(".errors li")].map(item => {
      const fields = [...item.querySelectorAll("[data-field]")].map(each => [each.dataset.field, spaced(each.textContent)]);
      return { item, fields };
    });
    const { query, field, method, count } = form.elements;
    const update = () => {
      const wanted = [...query.value.replace(/[“”]/g, '"').matchAll(/"([^"]*[^"\s][^"]*)"|\S+/g)].map(match => spaced(match[1] ?? match[0]));
      for (const { item, fields } of items) {
        const texts = fields.filter(([name]) => !field.value || name === field.value).map(([, text]) => text);
        const hasWords = wanted.every(words => texts.some(text => text.includes(words)));
        item.hidden = !hasWords || (method.value !== "" && item.dataset.method !== method.value);
      }
      count.value = `${items.filter(({ item }) => !item.hidden).length} shown`;
    };
    form.addEventListener("input", update);
    form.addEventListener("submit", event => event.preventDefault());
    // After Back, the browser fills the form in again without telling it.
    addEventListener("pageshow", () => setTimeout(update));
  }

  // On a narrow screen, start with the deciding column in view.
  for (const head of document.querySelectorAll("th.deciding")) {
    const box = head.closest(".scroll");
    box.scrollLeft = head.getBoundingClientRect().right - box.getBoundingClientRect().right;
  }

  for (const button of document.querySelectorAll("th button")) {
    const head = button.closest("th"), body = head.closest("table").tBodies[0];
    button.addEventListener("click", () => {
      const isNumber = head.classList.contains("number");
      const rising = head.ariaSort ? head.ariaSort === "descending" : !isNumber;
      for (const other of head.parentElement.cells) other.ariaSort = null;
      head.ariaSort = rising ? "ascending" : "descending";
      const cell = row => row.cells[head.cellIndex];
      const isEmpty = row => isNumber && cell(row).dataset.value === undefined;
      const order = (a, b) => isNumber ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent);
      const filled = [...body.rows].filter(row => !isEmpty(row)), empty = [...body.rows].filter(isEmpty);
      body.append(...filled.sort((a, b) => (rising ? 1 : -1) * order(cell(a), cell(b))), ...empty);
    });
  }
