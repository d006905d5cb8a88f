// The webhooks, and how their deliveries stand.

import { call } from "../api.js";
import { callAsOwner } from "../cameras/forms.js";
import { keepFresh } from "../cameras/state.js";
import { ask, checkbox, field } from "../dialogs.js";
import { fill, h, icon, refill } from "../dom.js";
import { count, minute } from "../format.js";
import { button, heading, iconButton, notice } from "../widgets.js";

export async function show(element, signal) {
  const list = h("ul.webhook-list");
  const empty = notice("link", "No webhook yet", "A webhook posts each alert to another program.");
  let shown = "";
  const reload = async () => {
    const { webhooks } = await call("ListWebhooks", {}, signal);
    if (shown === JSON.stringify(webhooks)) return;
    shown = JSON.stringify(webhooks);
    empty.hidden = webhooks.length > 0;
    refill(
      list,
      webhooks.map((webhook) => row(webhook, reload)),
    );
  };
  await reload();
  const add = button(".primary", {}, () => addWebhook(reload), icon("link"), "Add a webhook");
  fill(element, heading("Webhooks", {}, add), empty, list).classList.add("narrow");
  keepFresh(reload, signal);
}

function row(webhook, reload) {
  const { name, address, events, problem, delivered_at, next_attempt_at } = webhook;
  const text = "What it has yet to be sent is dropped.";
  const remove = () =>
    ask({ title: `Remove “${name}”?`, text, confirm: "Remove", dangerous: true }, async () => {
      await call("RemoveWebhook", { name });
      await reload();
    });
  const subject = webhook.topic.endsWith("CHANGES") ? "Changes" : `Alerts of ${events.join(", ") || "all events"}`;
  const again = next_attempt_at ? ` The next is at ${new Date(next_attempt_at).toLocaleTimeString()}.` : "";
  return h(
    "li.panel",
    {},
    h(".title", {}, h("h2", {}, name), iconButton("remove", `Remove ${name}`, remove)),
    h("p", {}, `${subject} go to ${address}`),
    problem && h("p.problem", {}, `${problem} ${count(webhook.failures, "attempt")} failed.${again}`),
    h("p.quiet", {}, `${webhook.waiting} waiting`, delivered_at && ` · last delivered ${minute(delivered_at)}`),
  );
}

async function addWebhook(reload) {
  const { events } = await call("ListEvents");
  const option = (value, label) => h("option", { value: JSON.stringify(value) }, label);
  const subjects = [
    option({}, "The alerts of all events"),
    events.map(({ name }) => option({ events: [name] }, `The alerts of ${name}`)),
    option({ topic: "WEBHOOK_TOPIC_CHANGES" }, "Changes to videos"),
  ];
  const fields = [
    field("Name", { name: "name", required: true }),
    field("Address", { name: "url", required: true, placeholder: "https://" }),
    h("label.field", {}, "It gets", h("select", { name: "subject" }, subjects)),
    checkbox("Replace the webhook of this name", { name: "replace" }),
  ];
  ask({ title: "Add a webhook", fields, confirm: "Add" }, async (values, signal) => {
    const request = { name: values.name.trim(), url: values.url, replace: "replace" in values };
    const { secret } = await callAsOwner("AddWebhook", { ...request, ...JSON.parse(values.subject) }, signal);
    await reload();
    const text = "The receiver checks signatures with this. It is not shown again.";
    const shown = [field("Secret", { value: secret, readOnly: true })];
    if (secret) ask({ title: "Copy the secret", text, fields: shown, confirm: "Done" }, () => {});
  });
}
