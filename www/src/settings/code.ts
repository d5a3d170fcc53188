// Writes the present settings as a program.
import type { Price } from 'flyball';
import type { Brakes } from './brakes';

export type Program = {
  entry: 'run' | 'loop' | 'goal';
  prompt: string;
  durable?: boolean;
  model?: { protocol: string; name: string; baseURL: string; price?: Price };
};

const ANY_MODEL = { protocol: 'openaiChat', name: 'your-model', baseURL: '', price: undefined };

const quote = (text: string): string =>
  `'${JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;
const inline = (object: object): string =>
  `{ ${Object.entries(object)
    .map(([key, value]) => `${key}: ${value}`)
    .join(', ')} }`;
const block = (lines: unknown[]): string =>
  `{\n${lines
    .filter(Boolean)
    .map((line) => `  ${line},\n`)
    .join('')}}`;

function modelCode({ model = ANY_MODEL }: Program, { limits }: Brakes): string {
  const price = model.price ?? (limits.costUsd === undefined ? undefined : { input: 3, output: 15 });
  const options = block([
    model.baseURL && `baseURL: ${quote(model.baseURL)}`,
    'apiKey: process.env.API_KEY',
    price && `price: ${inline(price)} /* USD per million tokens */`,
  ]);
  return `const model = ${model.protocol}(${quote(model.name || ANY_MODEL.name)}, ${options});`;
}

function toolCode({ toolTimeoutMs }: Brakes): string {
  return `const clock = tool(${block([
    "name: 'clock'",
    "description: 'Gives the date and time.'",
    "parameters: { type: 'object', properties: {}, required: [], additionalProperties: false }",
    toolTimeoutMs && `timeoutMs: ${toolTimeoutMs}`,
    'execute: () => new Date().toString()',
  ])});`;
}

function optionsCode({ entry, durable }: Program, brakes: Brakes): string {
  return block([
    entry === 'loop' && `maxIterations: ${brakes.rounds}`,
    entry === 'goal' && "judge: new Agent({ name: 'Judge', model })",
    entry === 'goal' && `maxContinuations: ${brakes.rounds}`,
    `maxTurns: ${brakes.maxTurns}`,
    Object.keys(brakes.limits).length && `limits: ${inline(brakes.limits)}`,
    brakes.wrapUp && 'wrapUp: true',
    brakes.loopDetection !== 'report' && `loopDetection: '${brakes.loopDetection}'`,
    brakes.hasHandler && "errorHandlers: { default: ({ report }) => 'I could not finish. ' + report.diagnosis }",
    durable && 'store: indexedDbStore()',
    durable && "runId: 'refund-1042'",
  ]);
}

export function codeFor(program: Program, brakes: Brakes): string {
  const { entry, prompt, durable, model = ANY_MODEL } = program;
  const agents = entry === 'loop' ? '[agent, critic]' : 'agent';
  const options = optionsCode(program, brakes).replaceAll('\n', '\n  ');
  const lines = [
    `import { Agent, ${model.protocol}, ${entry === 'run' ? 'run, ' : ''}tool } from 'flyball';`,
    entry !== 'run' && `import { ${entry === 'loop' ? 'exitLoop, loop' : 'goal'} } from 'flyball/flows';`,
    durable && "import { indexedDbStore } from 'flyball/stores';",
    '',
    modelCode(program, brakes),
    toolCode(brakes),
    "const agent = new Agent({ name: 'Assistant', model, tools: [clock] });",
    entry === 'loop' && "const critic = new Agent({ name: 'Critic', model, tools: [exitLoop] });",
    '',
    'try {',
    `  const result = await ${entry}(${agents}, ${quote(prompt)}, ${options});`,
    '  console.log(result.report.reason, result.finalOutput);',
    '} catch (error) {',
    '  // Pass error.state in place of the prompt to continue.',
    '  console.log(error.message, error.report?.diagnosis);',
    '}',
  ];
  return lines.filter((line) => typeof line === 'string').join('\n');
}
