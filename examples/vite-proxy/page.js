import { Agent, openaiChat, run, tool } from 'flyball';

const form = document.querySelector('form');
const answer = document.querySelector('#answer');
const status = document.querySelector('#status');

const paint = tool({
  name: 'paint',
  description: "Sets the page's background to a CSS colour.",
  parameters: { type: 'object', properties: { colour: { type: 'string' } }, required: ['colour'] },
  execute({ colour }) {
    document.body.style.backgroundColor = colour;
    return getComputedStyle(document.body).backgroundColor;
  },
});

let controller;
form.stop.addEventListener('click', () => controller?.abort());
form.addEventListener('submit', async (event) => {
  event.preventDefault();
  controller?.abort();
  controller = new AbortController();
  answer.textContent = status.textContent = '';
  try {
    // The page has no key: the proxy adds it.
    const model = openaiChat(import.meta.env.MODEL, {
      baseURL: '/api/model',
      headers: { 'x-access-code': form.code.value },
    });
    const agent = new Agent({ name: 'Painter', model, tools: [paint] });
    const result = await run(agent, form.question.value, { stream: true, maxTurns: 4, signal: controller.signal });
    await result.toTextStream().pipeTo(new WritableStream({ write: (text) => answer.append(text) }));
    status.textContent = `${result.report.reason}, turns: ${result.report.turns}`;
  } catch (error) {
    status.textContent = error.message;
  }
});
