// Keeps each of a live page's requests with the worker's answer, in `window.exchanges`.

window.exchanges = [];
window.MessageChannel = class extends MessageChannel {
  constructor() {
    super();
    const send = this.port1.postMessage.bind(this.port1);
    let request = null;
    this.port1.postMessage = (message) => {
      request = message.request ? JSON.parse(message.request) : request;
      send(message);
    };
    this.port1.addEventListener("message", ({ data }) => {
      if (request && data.answer) window.exchanges.push({ request, answer: JSON.parse(data.answer) });
    });
  }
};
