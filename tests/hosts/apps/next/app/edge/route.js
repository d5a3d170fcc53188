export { respond as GET } from '../../../respond.mjs';

export const runtime = 'edge';
