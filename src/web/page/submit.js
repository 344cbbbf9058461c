// Submitting a script. What was typed is kept for as long as the tab is open.
import { post, session } from "./api.js";
import { field, h, notice, select, show, toast } from "./dom.js";
import { link } from "./format.js";

const EXAMPLE = "#!/bin/bash\n#SBATCH --time=10\n\necho \"Hello from $(hostname)\"\n";
const MOST_BYTES = 4 << 20;

export function submitView({ entitle }) {
  const key = `crane-draft ${session.user}`;
  const draft = JSON.parse(sessionStorage.getItem(key)) ?? { script: EXAMPLE };
  const input = (label, name, placeholder, kind) =>
    field(label, h("input", { name, placeholder, value: draft[name], autocapitalize: "off", spellcheck: "false" }), kind);
  const script = h("textarea", { name: "script", rows: 12, required: true, spellcheck: "false", autocapitalize: "off", wrap: "off" }, draft.script);
  const result = h("div");
  const read = () => ({ ...Object.fromEntries(new FormData(form)), script: script.value });
  const keep = () => script.value.length < MOST_BYTES / 8 && sessionStorage.setItem(key, JSON.stringify(read()));
  async function load({ target: { files: [file] } }) {
    if (!file) return;
    if (file.size > MOST_BYTES) return show(result, notice(`${file.name} is larger than 4 MiB.`, "bad"));
    script.value = await file.text();
    keep();
  }
  let isSending = false;
  async function send(event) {
    event.preventDefault();
    if (isSending) return;
    const job = read();
    if (event.submitter?.value === "trial") job.options += " --test-only";
    isSending = true;
    try {
      const { text: id, messages } = await post("submit", job);
      if (!id) return show(result, notice(messages.replace(/^sbatch: /gm, "")));
      toast([`Job ${id} is submitted.`, messages].filter(Boolean).join("\n"));
      location.hash = link("job", { id });
    } catch (error) {
      show(result, notice(error.message.replace(/^sbatch: (error: )?/gm, ""), "bad"));
    } finally {
      isSending = false;
    }
  }
  const file = h("input", { type: "file", hidden: true, onchange: load });
  const form = h("form.submit", { onsubmit: send, oninput: keep },
    h("section.card", field("Script", script), h("p.caption", "Its #SBATCH lines are read, as by sbatch.")),
    h("section.card.fields",
      input("Name", "job-name"),
      field("Partition", select("partition", draft.partition ?? "", [["", "Default"], ...session.partitions.map((name) => [name, name])])),
      input("Account", "account"),
      input("Time limit", "time", "h:mm:ss"),
      input("Nodes", "nodes"),
      input("CPUs per task", "cpus-per-task"),
      input("Memory per node", "mem", "such as 4G"),
      input("GPUs", "gpus"),
      input("Directory", "chdir", session.directory, "whole"),
      input("Further options", "options", "such as --array=1-10", "whole"),
      h("p.caption.whole", "These override the script. The job gets the variables of the shell in which you ran crane web.")),
    h("div.whole", result, h("div.buttons.start", h("button.primary", "Submit"), h("button", { value: "trial" }, "When would it start?"))));
  entitle("Submit");
  return [h("div.title", h("h1", "Submit a job"), h("button", { onclick: () => file.click() }, "Open a file…"), file), form];
}
