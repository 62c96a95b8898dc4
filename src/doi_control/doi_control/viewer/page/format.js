// Numbers and colours as the page shows them.

export const degrees = (radians) => (radians * 180) / Math.PI;

/** With a true minus sign, and none before zero. */
export function signed(value, decimals) {
  const digits = Math.abs(value).toFixed(decimals);
  return value < 0 && Number(digits) ? `−${digits}` : digits;
}

/** One of the colours that style.css names. */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
