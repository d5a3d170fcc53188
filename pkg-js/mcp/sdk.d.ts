// An optional peer, which is not installed where flyball is built.
declare module '@modelcontextprotocol/client';
