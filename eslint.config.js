import javascript from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  { ignores: [".venv*/", "dist/"] },
  javascript.configs.recommended,
  ...typescript.configs.strict,
  { languageOptions: { globals: globals.node } },
  { files: ["sturdy_action/reports/html/*.js"], languageOptions: { globals: globals.browser, sourceType: "script" } },
];
