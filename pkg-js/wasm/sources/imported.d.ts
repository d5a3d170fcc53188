declare module '*/flyball.wasm' {
  const module: WebAssembly.Module;
  export default module;
}

declare module '*/flyball.wasm?module' {
  const module: WebAssembly.Module;
  export default module;
}
