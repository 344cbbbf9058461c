// A job's output as it grows. It begins near the file's end, and keeps only so much.
import { get, rest, successive } from "./api.js";
import { card, choice, empty, h, notice, show } from "./dom.js";
import { bytesOf, number } from "./format.js";

const MOST_KEPT = 1 << 19;

// As a terminal would leave it: no colour codes, and of a progress bar only its last state.
const tidy = (text) => text
  .replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "")
  .split("\n").map((line) => line.replace(/\r+$/, "").split("\r").at(-1)).join("\n");

async function follow({ pre, state, where, streams }, values, currentJob, signal, fromStart) {
  let decoder = new TextDecoder();
  let [text, offset, first, path] = ["", fromStart ? 0 : undefined];
  while (!signal.aborted) {
    const hadEnded = currentJob().has_ended;
    let pause = hadEnded ? Infinity : 1500;
    try {
      const part = await get("output", { ...values, offset }, signal);
      const bytes = bytesOf(part.data);
      const isAtEnd = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 24;
      const isAnother = part.size < offset || part.path !== (path ?? part.path);
      path = part.path;
      if (isAnother) {
        [text, offset, first, decoder] = ["", fromStart ? 0 : undefined, undefined, new TextDecoder()];
        continue;
      }
      streams.hidden = !part.has_errors;
      text += decoder.decode(bytes, { stream: true });
      first ??= part.offset;
      offset = part.problem ? offset : part.offset + bytes.length;
      const isFull = text.length > MOST_KEPT;
      if (isFull && !fromStart) [text, first] = [text.slice(-MOST_KEPT / 2), 1];
      if (bytes.length && offset < part.size) pause = 0;
      if (!fromStart && part.size - offset > MOST_KEPT) [text, offset, first] = ["", undefined, 1];
      if (bytes.length || !text) show(pre, tidy(text));
      pre.hidden = !text;
      if (isAtEnd && !fromStart) pre.scrollTop = pre.scrollHeight;
      show(where, part.path);
      show(state, part.problem ? notice(`The file cannot be read: ${part.problem}.`)
        : !part.size ? empty(hadEnded ? "It wrote nothing" : "Nothing yet", !hadEnded && "Output appears here as it is written.")
          : (first > 0 || isFull) && notice(`This is the ${fromStart ? "start" : "end"} of ${number(part.size)} bytes.`));
      if (isFull && fromStart) return;
    } catch (error) {
      if (signal.aborted) return;
      show(state, notice(error.message, "bad"));
      pause = 5000;
    }
    await rest(pause, signal);
  }
}

export function outputCard(values, currentJob, signal) {
  const job = currentJob();
  if (!job.is_own) return card("Output", null, notice("Only a job's owner sees its output."));
  if (!job.has_script) return card("Output", null, notice("This job has no script, so its output went to its terminal."));
  const nextSignal = successive(signal);
  const chosen = { stream: "output", fromStart: false };
  const choose = (key) => (value) => {
    chosen[key] = value;
    follow(parts, { ...values, stream: chosen.stream }, currentJob, nextSignal(), chosen.fromStart);
  };
  const parts = {
    pre: h("pre.output", { tabindex: 0, hidden: true, role: "log", "aria-live": "off", "aria-label": "Output" }),
    state: h("div"),
    where: h("p.caption"),
    streams: choice("Stream", [["output", "Output"], ["errors", "Errors"]], "output", choose("stream")),
  };
  parts.streams.hidden = true;
  choose("stream")("output");
  const ends = choice("Part", [[true, "Start"], [false, "End"]], false, choose("fromStart"));
  return card("Output", h("div.buttons", parts.streams, ends), parts.state, parts.pre, parts.where);
}
