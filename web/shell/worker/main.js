// One script serves as the engine's worker and as the workers that inflate for it.
import { runEngine } from "./engine.js";
import { INFLATER_NAME, runInflater } from "./inflater.js";

if (self.name === INFLATER_NAME) runInflater();
else runEngine();
