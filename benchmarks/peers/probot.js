// Probot's own server, with a handler that does nothing. Its settings come from the environment.
import { run } from "probot";

await run((app) => app.on("issues.labeled", async () => {}));
