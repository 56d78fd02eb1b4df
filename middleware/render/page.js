// This runs in every document before its own scripts. The Go side calls the functions at the end.
(() => {
  const {setTimeout, requestAnimationFrame, requestIdleCallback, Promise, MutationObserver} = window;
  const now = performance.now.bind(performance);
  const sleep = ms => new Promise(done => setTimeout(done, ms));

  // These would fetch for many pages at once, outside of any tab. Sites do without them.
  delete Navigator.prototype.serviceWorker;
  delete window.SharedWorker;

  // Timers are awaited for so many milliseconds in all, after the load and after each step: many pages always have one.
  const patience = 2500;
  let allowance = patience;

  const timers = new Map(); // when each first runs, by its id
  for (const kind of ["Timeout", "Interval"]) {
    const set = window["set" + kind], clear = window["clear" + kind];
    window["set" + kind] = (handler, delay, ...rest) => {
      if (typeof handler !== "function") return set(handler, delay, ...rest);
      const id = set(function (...args) {
        timers.delete(id);
        return handler.apply(this, args);
      }, delay, ...rest);
      timers.set(id, now() + (Number(delay) || 0));
      return id;
    };
    window["clear" + kind] = id => {
      timers.delete(id);
      clear(id);
    };
  }

  const api = Symbol.for("trawl");

  // isDue reports whether a timer, here or in a frame of this origin, is to run within so many milliseconds.
  const isDue = within => [...timers.values()].some(time => time - now() < within) ||
    [...document.querySelectorAll("iframe")].some(e => e.contentDocument?.defaultView[api]?.isDue(within));

  const frame = () => new Promise(done => {
    setTimeout(done, 1000); // a page may never be drawn, or never be idle
    requestAnimationFrame(() => requestIdleCallback(done));
  });

  // A script that writes to the document after its load may leave it "loading" for ever.
  let loaded = false;
  addEventListener("load", () => loaded = true);

  const until = async (condition, limit) => {
    for (const end = now() + limit; ;) {
      const start = now();
      if (condition()) return true;
      if (now() >= end) return false;
      await sleep(5 + 4 * (now() - start)); // the search of a large page must leave it time to run
    }
  };

  const closedRoots = new WeakMap(), {attachShadow} = Element.prototype;
  Element.prototype.attachShadow = function (options) {
    const root = attachShadow.call(this, options);
    closedRoots.set(this, root);
    return root;
  };
  const shadowOf = element => element.shadowRoot ?? closedRoots.get(element);

  // inside returns the tree that an element shows in place of its children. Another origin's frame is out of reach.
  const inside = element => element.localName === "iframe" ? element.contentDocument?.body : shadowOf(element);

  // trees yields root and all the trees within it.
  function* trees(root = document) {
    yield root;
    for (const element of root.querySelectorAll("*")) {
      const tree = inside(element);
      if (tree) yield* trees(tree);
    }
  }

  const find = (selector, wanted = () => true) => {
    for (const tree of trees()) {
      const match = [...tree.querySelectorAll(selector)].find(wanted);
      if (match) return match;
    }
  };
  const visible = selector => find(selector, e => e.checkVisibility() && !e.disabled);

  // markup spells the page as it is shown: a shadow tree in its host, with the slots filled, and a frame's body after
  // its iframe, within which it would be read as text.
  const markup = () => {
    const special = new Set(); // the elements whose outerHTML will not do
    for (const tree of trees()) {
      const framed = tree.ownerDocument && tree.ownerDocument !== document;
      for (let element of tree.querySelectorAll("*")) {
        if (!inside(element) && element.localName !== "slot" && !(framed && element.matches("[href], [src], form"))) {
          continue;
        }
        for (; element && !special.has(element); element = element.parentElement) special.add(element);
      }
    }
    const inert = document.implementation.createHTMLDocument(); // where a copy loads and runs nothing
    const escape = text => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;");
    const spellAll = nodes => Array.from(nodes, spell).join("");
    const spell = node => {
      if (node.nodeType === Node.COMMENT_NODE) return `<!--${node.data}-->`;
      if (node.nodeType !== Node.ELEMENT_NODE) return escape(node.data ?? "");
      if (!special.has(node)) return node.outerHTML;
      const tree = inside(node), copy = inert.importNode(node, node.localName === "script");
      for (const name of node.ownerDocument === document ? [] : ["href", "src", "action"]) {
        const url = node.hasAttribute(name) && URL.parse(node.getAttribute(name), node.baseURI);
        if (url) copy.setAttribute(name, url);
      }
      const tag = copy.outerHTML, end = tag.match(/<\/[^<>"]+>$/)?.[0];
      if (node.localName === "iframe") {
        return tag + (tree ? `<trawl-frame src="${escape(tree.ownerDocument.URL)}">${spellAll(tree.childNodes)}` +
          "</trawl-frame>" : "");
      }
      if (!end || node.localName === "script") return tag;
      const assigned = node.localName === "slot" ? node.assignedNodes?.() : [];
      let content = assigned?.length ? assigned : (tree ?? node).childNodes;
      if (tree) { // what no slot shows may still be data, such as a closed tab's
        const shown = new Set([...tree.querySelectorAll("slot")].flatMap(slot => slot.assignedNodes?.() ?? []));
        content = [...content, ...[...node.childNodes].filter(child => !shown.has(child))];
      }
      return tag.slice(0, -end.length) + spellAll(content) + end;
    };
    const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
    return doctype + (document.documentElement ? spell(document.documentElement) : "");
  };

  const height = () => document.scrollingElement?.scrollHeight ?? 0;

  Object.defineProperty(window, api, {value: {
    // calm gives true when the page has loaded, has no timer that is soon due, and has not changed for a frame.
    async calm() {
      if (!await until(() => loaded || document.readyState === "complete", patience)) return false;
      let changed;
      const observer = new MutationObserver(() => changed = true);
      for (let busy = true; busy;) {
        for (const tree of trees()) observer.observe(tree, {childList: true, subtree: true});
        const start = now();
        changed = false;
        await frame();
        const due = isDue(allowance);
        if (due) await sleep(20);
        busy = (due || changed) && allowance > 0;
        if (busy) allowance -= Math.min(now() - start, 100); // a busy machine must not spend it
      }
      observer.disconnect();
      return true;
    },

    matches(selector, clickable, limit) {
      const found = () => clickable ? visible(selector) : document.querySelector(selector) ?? find(selector);
      return until(() => found() && (loaded || document.readyState !== "loading"), limit);
    },

    click(selector) {
      const element = visible(selector);
      if (!element) return false;
      allowance = patience;
      element.scrollIntoView({block: "center", behavior: "instant"});
      for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
        element.dispatchEvent(new PointerEvent(type, {bubbles: true, cancelable: true, composed: true, view: window}));
      }
      return true;
    },

    async scroll() {
      allowance = patience;
      scrollTo({top: height(), behavior: "instant"});
      await frame();
      return true;
    },

    height, isDue,

    // take returns no markup if that has more characters than limit.
    take(limit) {
      for (const meta of document.querySelectorAll("meta[charset]")) meta.setAttribute("charset", "utf-8");
      for (const meta of document.querySelectorAll("meta[http-equiv=content-type i]")) {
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
    },
  }});
})();
