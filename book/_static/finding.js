// Find a place by its number or name. PLACES holds [label, page, anchor]: see _ext/places.py.
(() => {
  const KINDS = {
    eq: /^(eq|eqn|equation)s?$/, fig: /^fig(ure)?s?$/, table: /^tab$/, theorem: /^th(m|eo|eor)?$/,
    lemma: /^lem$/, proposition: /^prop$/, corollary: /^cor$/, definition: /^def$/, exercise: /^ex$/,
    chapter: /^ch(ap)?$/, section: /^(§|sect?)$/, appendix: /^app$/, install: /^install(ing|ation)$/,
  };

  // "Equation (27)" and "eq27" both give ["eq", "27"]; "wl.select(prior)" gives ["select"].
  function words(text) {
    const [first = "", ...rest] = text.toLowerCase().trim()
      .replace(/^(wl|wiener_lib)\.|^pip |(?<=[a-z_]{4})\([a-z_, =]*\)$/g, "")
      .replace(/^(§|[a-z]{2,}\.?(?=\d)|(?:eqn?|fig)\.)/, "$1 ")
      .split(/[\s()]+/).filter(Boolean).map((word) => word.replace(/\.$/, ""));
    return [Object.keys(KINDS).find((kind) => KINDS[kind].test(first)) ?? first, ...rest];
  }

  // A number alone matches every kind of place, and a name matches with or without its owner.
  function matches(label, query) {
    const [full, asked] = [label, query].map((text) => words(text).join(" "));
    const isName = label.startsWith("wiener_lib.");
    const isPart = isName ? label.toLowerCase().endsWith(`.${asked.replace(" ", "")}`) : full.endsWith(` ${asked}`);
    return asked && (full === asked || isPart);
  }

  function putPlacesFirst() {
    const fullText = Search._performSearch;
    Search._performSearch = (query, ...terms) => {
      const { docnames, titles } = Search._index;
      const exact = PLACES.filter(([label]) => matches(label, query)).map(([label, page, anchor]) =>
        [page, label, anchor && `#${anchor}`, titles[docnames.indexOf(page)], 100, page]);
      const isNew = ([page, , anchor]) => !exact.some((hit) => hit[0] === page && hit[2] === anchor);
      return [...fullText(query, ...terms).filter(isNew), ...exact.reverse()];  // shown last first
    };
  }

  // Sphinx cuts its snippet from the page's raw text. Take a paragraph, and keep its formulas whole.
  function snippet(html, keywords, anchor) {
    const page = new DOMParser().parseFromString(html, "text/html");
    page.querySelectorAll(".headerlink, .no-search, script, style").forEach((extra) => extra.remove());
    const place = page.getElementById(anchor?.slice(1)) ?? page.querySelector("article");
    const position = (text) => Math.max(...[...keywords].map((word) => text.toLowerCase().indexOf(word)));
    const paragraphs = [...place.querySelectorAll("p")];
    const paragraph = paragraphs.find((p) => position(p.textContent) >= 0) ?? paragraphs[0] ?? place;
    const pieces = paragraph.textContent.match(/(?:\\\(.*?\\\)|\\\[.*?\\\]|\S)+/gs) ?? [];
    const start = Math.max(pieces.findIndex((piece) => position(piece) >= 0) - 18, 0);
    const text = [start ? "…" : "", ...pieces.slice(start, start + 40), pieces[start + 40] ? "…" : ""];

    const summary = Object.assign(document.createElement("p"), { className: "context" });
    text.join(" ").split(/(\\\(.*?\\\)|\\\[.*?\\\])/s).forEach((part, i) => {
      if (i % 2 === 0) return summary.append(part);
      // The TeX goes in later, so that the highlighting of the query does not cut into it.
      const formula = summary.appendChild(Object.assign(document.createElement("span"), { className: "math" }));
      typeset = typeset.then(() => MathJax.startup.promise).then(() => {
        formula.textContent = part;
        return MathJax.typesetPromise([formula]);
      });
    });
    return summary;
  }
  let typeset = new Promise((resolve) => addEventListener("load", resolve));

  function followMovedAnchor() {
    const wanted = location.hash.slice(1);
    if (!wanted || document.getElementById(wanted)) return;
    const pages = new Set(PLACES.filter(([, , anchor]) => anchor === wanted).map(([, page]) => page));
    const root = document.documentElement.dataset.content_root;
    if (pages.size === 1) location.replace(`${root}${[...pages][0]}.html#${wanted}`);
  }

  if (typeof Search !== "undefined") {
    putPlacesFirst();
    Search.makeSearchSummary = snippet;
  }
  followMovedAnchor();
  addEventListener("hashchange", followMovedAnchor);
})();
