/** Tools and middleware for the Vercel AI SDK. Both are held to their client's end user. */
export { memoryMiddleware, type MiddlewareOptions } from "./middleware.js";
export { memoryTools, type ToolOptions } from "./tools.js";
