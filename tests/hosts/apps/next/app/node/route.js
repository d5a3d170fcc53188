export { respond as GET } from '../../../respond.mjs';
