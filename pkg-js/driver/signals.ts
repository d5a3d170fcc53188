// Many runs may share one signal, such as a server's for its shutdown. They share one listener too, since Node warns of
// a leak at the eleventh, and looks through them all to add one.

type Listeners = [all: Set<() => void>, tellAll: () => void];

const listening = /* @__PURE__ */ new WeakMap<AbortSignal, Listeners>();

/** Gives the function that stops it. */
export function listen(signal: AbortSignal, onAbort: () => void): () => void {
  if (!listening.has(signal)) listening.set(signal, listeners());
  const [all, tellAll] = listening.get(signal) as Listeners;
  if (!all.size) signal.addEventListener('abort', tellAll);
  all.add(onAbort);
  return () => {
    all.delete(onAbort);
    if (!all.size) signal.removeEventListener('abort', tellAll);
  };
}

/** Made apart from `listen`, whose variables would keep its first run alive for as long as the signal. */
function listeners(): Listeners {
  const all = new Set<() => void>();
  const tellAll = (): void => {
    for (const onAbort of all) onAbort();
  };
  return [all, tellAll];
}
