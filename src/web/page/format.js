// Numbers, sizes and times as the page writes them, and the addresses of its views.

export const number = (value = 0, digits = 0) =>
  value.toLocaleString(undefined, { minimumFractionDigits: digits, maximumFractionDigits: digits });

export const count = (value = 0, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const percent = (fraction) => `${number(100 * (fraction || 0))}%`;

export function size(mib = 0) {
  const power = Math.max(0, Math.min(3, Math.floor(Math.log2(mib) / 10)));
  const value = mib / 1024 ** power;
  return `${number(value, value < 10 && value % 1 ? 1 : 0)} ${"MGTP"[power]}iB`;
}

// As --time takes it: "4:05", "1:04:05" or "2-01:04:05".
export function duration(time) {
  const seconds = Math.round(time);
  const two = (value) => String(Math.floor(value)).padStart(2, "0");
  const [days, hours] = [Math.floor(seconds / 86400), Math.floor(seconds / 3600) % 24];
  const rest = `${two((seconds / 60) % 60)}:${two(seconds % 60)}`;
  return days ? `${days}-${two(hours)}:${rest}` : hours ? `${hours}:${rest}` : rest.replace(/^0/, "");
}

export const moment = (seconds) =>
  seconds ? new Date(1000 * seconds).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" }) : "";

export const clock = (seconds) => new Date(1000 * seconds).toLocaleTimeString(undefined, { timeStyle: "short" });

// The value of a date field, and the second at which that day, or a later one, begins here.
export const dayOf = (date) => date.toLocaleDateString("sv");
export function dayStart(day, later = 0) {
  const [year, month, date] = day.split("-").map(Number);
  return Math.max(0, new Date(year, month - 1, date + later) / 1000);
}

export const sentence = (text) =>
  /^[a-z]+:/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1).replace(/[^.?]$/, "$&.");

export function withQuery(path, values = {}) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value || value === 0)));
  return query ? `${path}?${query}` : path;
}

export const link = (view, values) => withQuery(`#/${view}`, values);

export const bytesOf = (base64 = "") => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
