// The URL's fragment says what is shown: #job=ID&tab=items, #schedules or #schedule=ID.

export const route = () => new URLSearchParams(location.hash.slice(1));
export const linkTo = (parameters) => `#${new URLSearchParams(parameters)}`;
export const go = (parameters) => (location.hash = linkTo(parameters));

// A wide window has a list beside what is chosen from it. A narrow one has either, as layout.css says.
const isWide = () => matchMedia("(min-width: 861px)").matches;

// chooser returns the function that gives the ID of the job or schedule to show, once their list has come. A wide
// window begins with the first, and stays with it, so that a new one does not take its place under the user's pointer.
export function chooser(kind) {
  const [asked, id] = [location.hash, route().get(kind)];
  return (first) => {
    if (id || !first || !isWide() || location.hash !== asked) return id;
    history.replaceState(null, "", linkTo({ [kind]: first.id }));
    return first.id;
  };
}
