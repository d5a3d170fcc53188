export type * from './aliases.js';
export type * from './items.js';
export type * from './mcp.js';
export type * from './model.js';
export type * from './schema.js';
export type * from './settings.js';
export type * from './tool.js';
