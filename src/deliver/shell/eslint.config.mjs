// The type checker finds undefined names and unreachable code; these rules cover what it does not.
export default [
  {
    rules: {
      eqeqeq: "error",
      "no-constant-condition": "error",
      "no-empty": "error",
      "no-eval": "error",
      "no-fallthrough": "error",
      "no-shadow": "error",
      "no-unused-vars": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        { object: "Math", property: "random", message: "Use fixed/random.js, so that a seed gives one level." },
      ],
    },
  },
];
