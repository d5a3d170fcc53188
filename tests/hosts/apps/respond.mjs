import { conform } from './conformance.mjs';

export async function respond(request) {
  return Response.json(await conform(new URL(request.url).searchParams.get('model')));
}
