const { TestEnvironment } = require('jest-environment-jsdom');

module.exports = class extends TestEnvironment {
  async setup() {
    await super.setup();
    const network = { fetch, Headers, Response, ReadableStream, AbortController, AbortSignal };
    Object.assign(this.global, network, { TextEncoder, TextDecoder, structuredClone });
  }
};
