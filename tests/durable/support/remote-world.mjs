/** The `world` of the refund desk, as requests to the server of `outside.mjs`. */
export function remoteWorld(url, runId) {
  const ask = async (kind, name, key = '') => {
    const response = await fetch(`${url}/world?${new URLSearchParams({ runId, kind, name, key })}`, { method: 'POST' });
    return response.json();
  };
  return {
    think: (id) => ask('think', id),
    act: (effect, key) => ask('act', effect, key),
    hasActed: (effect) => ask('look', effect),
  };
}
