// The functions that read and work a page. They run in an isolated world, which shares the page's document but none of
// its globals or prototypes.
(() => {
  // A form's controls hide its properties by their names, in every world.
  const get = (node, property) => Reflect.get(Object.getPrototypeOf(node), property, node);
  const all = (root, selector) => get(root, "querySelectorAll").call(root, selector);

  // inside returns the tree that an element shows in place of its children. Another origin's frame is out of reach.
  const inside = element => element.localName === "iframe" ? element.contentDocument?.body : get(element, "shadowRoot");

  // trees yields root and all the trees within it.
  function* trees(root = document) {
    yield root;
    for (const element of all(root, "*")) {
      const tree = inside(element);
      if (tree) yield* trees(tree);
    }
  }

  const find = (selector, wanted = () => true) => {
    for (const tree of trees()) {
      const match = [...all(tree, selector)].find(wanted);
      if (match) return match;
    }
  };
  const usable = selector => find(selector, e => e.checkVisibility() && !e.disabled);

  // markup spells the page as it is shown: a shadow tree in its host, with the slots filled, and a frame's body after
  // its iframe, within which it would be read as text.
  const markup = () => {
    const links = ["href", "src", "action"];
    const special = new Set(); // the elements whose outerHTML will not do
    for (const tree of trees()) {
      const framed = tree.ownerDocument && tree.ownerDocument !== document;
      const hosts = [...all(tree, "*")].filter(inside);
      for (let element of [...hosts, ...all(tree, framed ? "slot, [href], [src], [action]" : "slot")]) {
        for (; element && !special.has(element); element = get(element, "parentElement")) special.add(element);
      }
    }
    const escape = text => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;");
    const spellAll = nodes => Array.from(nodes, spell).join("");
    const spellAttribute = ({name, value, ownerDocument, baseURI}) => {
      const url = ownerDocument !== document && links.includes(name) && URL.parse(value, baseURI);
      return ` ${name}="${escape(url?.href ?? value)}"`;
    };
    const spell = node => {
      const type = get(node, "nodeType");
      if (type === Node.COMMENT_NODE) return `<!--${node.data}-->`;
      if (type !== Node.ELEMENT_NODE) return escape(node.data ?? "");
      if (!special.has(node)) return get(node, "outerHTML");
      const name = get(node, "localName"), tree = inside(node);
      const start = "<" + name + Array.from(get(node, "attributes"), spellAttribute).join("");
      if (/^(area|base|embed|img|input|link|source|track)$/.test(name)) return start + "/>";
      if (name === "script") return `${start}>${node.innerHTML}</script>`;
      if (name === "iframe") {
        const body = tree && `<trawl-frame src="${escape(tree.ownerDocument.URL)}">${spellAll(tree.childNodes)}`;
        return `${start}></iframe>${tree ? body + "</trawl-frame>" : ""}`;
      }
      const assigned = name === "slot" ? node.assignedNodes?.() : [];
      let content = assigned?.length ? assigned : get(tree ?? node, "childNodes");
      if (tree) { // what no slot shows may still be data, such as a closed tab's
        const shown = new Set([...all(tree, "slot")].flatMap(slot => slot.assignedNodes?.() ?? []));
        content = [...content, ...[...node.childNodes].filter(child => !shown.has(child))];
      }
      return `${start}>${spellAll(content)}</${name}>`;
    };
    const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
    return doctype + (document.documentElement ? spell(document.documentElement) : "");
  };

  // Where a sandbox forbids scripts, no callback runs in this world either.
  const nextFrame = () => matchMedia("(scripting: none)").matches || new Promise(done => {
    setTimeout(done, 1000); // a page may never be drawn, or never be idle
    requestAnimationFrame(() => requestIdleCallback(done));
  });

  // A script that writes to the document after its load may leave it "loading" for ever.
  const hasLoaded = () => document.readyState === "complete" ||
    performance.getEntriesByType("navigation")[0]?.loadEventStart > 0;

  const hasText = tree => {
    const texts = document.createTreeWalker(tree, NodeFilter.SHOW_TEXT);
    for (let text; text = texts.nextNode();) {
      if (text.data.trim() && !/^(script|style|noscript|title|iframe)$/.test(text.parentNode.localName)) return true;
    }
    return false;
  };

  const isParsed = () => document.readyState !== "loading" || hasLoaded();
  const scroller = box => box ? usable(box) : document.scrollingElement;

  // enter changes a control as a user would. The setters of this world pass by those that React puts on the element,
  // which would take the change for its own and ignore the events.
  const enter = (control, change) => {
    control.focus();
    change();
    for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, {bubbles: true, composed: true}));
    return true;
  };

  return {
    // watch looks at the page for one frame.
    async watch() {
      const loaded = hasLoaded();
      let changed = false;
      const observer = new MutationObserver(() => changed = true);
      for (const tree of trees()) observer.observe(tree, {childList: true, characterData: true, subtree: true});
      await nextFrame();
      observer.disconnect();
      return {loaded, changed, blank: !trees().some(hasText)};
    },

    matches: selector => Boolean(find(selector)) && isParsed(),
    isUsable: selector => Boolean(usable(selector)) && isParsed(),

    fill(selector, text) {
      const box = isParsed() && usable(selector);
      if (!box || !box.matches(":read-write")) return false;
      // A date or a number that the box cannot read would leave it empty.
      if (text && box.localName === "input" && !Object.assign(box.cloneNode(), {value: text}).value) return false;
      return enter(box, () => box[box.isContentEditable ? "textContent" : "value"] = text);
    },

    choose(selector, text) {
      const list = isParsed() && usable(selector), options = [...list?.options ?? []];
      const option = options.find(o => o.value === text) ?? options.find(o => o.label === text);
      return Boolean(option) && enter(list, () => option.selected = true);
    },

    click(selector) {
      const element = usable(selector);
      if (!element) return false;
      element.scrollIntoView({block: "center", behavior: "instant"});
      for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
        element.dispatchEvent(new PointerEvent(type, {bubbles: true, cancelable: true, composed: true, view: window}));
      }
      return true;
    },

    // scroll and height are of the page, if box is empty.
    async scroll(box) {
      const element = scroller(box);
      if (box && !element) return false;
      element?.scrollTo({top: element.scrollHeight, behavior: "instant"});
      await nextFrame();
      return true;
    },

    height: box => scroller(box)?.scrollHeight ?? 0,

    // take returns no markup if that has more characters than limit.
    take(limit) {
      for (const meta of all(document, "meta[charset]")) meta.setAttribute("charset", "utf-8");
      for (const meta of all(document, "meta[http-equiv=content-type i]")) {
        meta.content = document.contentType + "; charset=utf-8";
      }
      const text = markup(), tooLarge = text.length > limit;
      return {markup: tooLarge ? "" : text.toWellFormed(), tooLarge, url: location.href, type: document.contentType};
    },

    leave() {
      try {
        sessionStorage.clear();
      } catch {} // a sandboxed page has none
      window.name = "";
      location.replace("about:blank");
      return true;
    },
  };
})()
