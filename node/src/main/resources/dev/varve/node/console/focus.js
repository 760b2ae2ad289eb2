// Keeps the keyboard's focus in place while the page is drawn again.

/** Focuses an element that Tab passes by, without scrolling. */
export function focusOn(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/**
 * A browser drops the focus when its element is moved or removed. This gives it back, or else gives it to the closest
 * ancestor that is left. It never picks another control, which the next Enter would then set off.
 */
export function keepFocus(root) {
  let path = [];
  root.addEventListener('focusin', event => (path = event.composedPath()));
  new MutationObserver(changes => {
    const dropped = document.activeElement === document.body && changes.some(change => [...change.removedNodes].some(node => path.includes(node)));
    const heir = dropped && path.find(element => element.isConnected);
    if (heir) focusOn(heir);
  }).observe(root, { childList: true, subtree: true });
}

/** Scrolls to an element and focuses it, unless its first lines are in view already. */
export function reveal(element) {
  const { top } = element.getBoundingClientRect();
  if (top >= 0 && top < innerHeight - 200) return;
  element.scrollIntoView();
  focusOn(element);
}
