  const plain = text => text.normalize().toLowerCase().replace(/\s/g, " ");
  const found = CSS.highlights ? new Highlight() : new Set();
  CSS.highlights?.set("found", found);

  // A match may run through several of a field's text nodes.
  function* matches(field, wanted) {
    const nodes = [], walker = document.createTreeWalker(field, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) nodes.push(walker.currentNode);
    const place = offset => {
      for (const node of nodes) {
        if (offset <= node.length) return [node, offset];
        offset -= node.length;
      }
      return [nodes.at(-1), nodes.at(-1).length];
    };
    const text = plain(field.textContent);
    for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + wanted.length)) {
      const [startContainer, startOffset] = place(at), [endContainer, endOffset] = place(at + wanted.length);
      yield new StaticRange({ startContainer, startOffset, endContainer, endOffset });
    }
  }

  for (const form of document.forms) {
    const items = [...form.closest("section").querySelectorAll(".errors li")];
    const { query, field, method, count } = form.elements;
    let marked = [];
    const update = () => {
      const wanted = [...query.value.replace(/[“”]/g, '"').matchAll(/"([^"]*[^"\s][^"]*)"?|\S+/g)].map(match => plain(match[1] ?? match[0]));
      for (const range of marked) found.delete(range);
      marked = [];
      for (const item of items) {
        const fields = [...item.querySelectorAll(field.value ? `[data-field=${field.value}]` : "[data-field]")];
        const ranges = wanted.map(text => fields.flatMap(each => [...matches(each, text)]));
        item.hidden = ranges.some(each => !each.length) || (method.value !== "" && item.dataset.method !== method.value);
        if (!item.hidden) marked.push(...ranges.flat());
      }
      for (const range of marked) found.add(range);
      count.value = `${items.filter(item => !item.hidden).length} shown`;
    };
    form.addEventListener("input", update);
    form.addEventListener("submit", event => event.preventDefault());
    // After Back, the browser fills the form in again without telling it.
    addEventListener("pageshow", () => setTimeout(update));
  }

  // Part of a number would be misread, so a column that is cut at either side shows none.
  for (const box of document.querySelectorAll(".scroll")) {
    const [first, ...heads] = box.querySelector("tr").cells, rows = box.querySelector("tbody").rows;
    const hideCutColumns = () => {
      const left = first.getBoundingClientRect().right, right = box.getBoundingClientRect().left + box.clientWidth;
      for (const head of heads.filter(each => each.matches(".number"))) {
        const edges = head.getBoundingClientRect(), isCut = edges.left < left - 4 || edges.right > right + 4;
        for (const row of rows) row.cells[head.cellIndex].classList.toggle("cut", isCut);
      }
      box.previousElementSibling.hidden = box.scrollWidth <= box.clientWidth + 1;
    };
    box.addEventListener("scroll", hideCutColumns);
    new ResizeObserver(() => {
      const deciding = box.querySelector("th.deciding");  // On a narrow screen, start with it in view.
      if (deciding && !box.scrollLeft) box.scrollLeft = deciding.getBoundingClientRect().right - box.getBoundingClientRect().right + 1;
      hideCutColumns();
    }).observe(box);
  }

  // A link opens the folds around its target, and closes the contents.
  const openTarget = () => {
    const target = document.getElementById(location.hash.slice(1));
    for (let fold = target?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
    document.querySelector("nav details").open = false;
    target?.scrollIntoView();
  };
  for (const link of document.querySelectorAll("a[href^='#']")) link.addEventListener("click", () => setTimeout(openTarget));
  openTarget();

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
