const MAX_LENGTH = 500;

/** Works out arithmetic that a model wrote, without `eval`. */
export function calculate(expression: string): number {
  if (expression.length > MAX_LENGTH) throw new Error(`The expression is longer than ${MAX_LENGTH} characters.`);
  const tokens: string[] = expression.replaceAll('**', '^').match(/(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|\S/gi) ?? [];
  const take = (...symbols: string[]) => (symbols.includes(tokens[0]) ? tokens.shift() : undefined);
  const unexpected = (): Error =>
    new Error(`Unexpected ${tokens.length ? `"${tokens[0]}"` : 'end'}. Use numbers, + - * / ^ and parentheses.`);

  function sum(): number {
    let value = product();
    for (let sign = take('+', '-'); sign; sign = take('+', '-')) value += sign === '+' ? product() : -product();
    return value;
  }
  function product(): number {
    let value = power();
    for (let sign = take('*', '/'); sign; sign = take('*', '/'))
      value = sign === '*' ? value * power() : value / power();
    return value;
  }
  function power(): number {
    if (take('-')) return -power();
    const base = operand();
    return take('^') ? base ** power() : base;
  }
  function operand(): number {
    if (take('(')) {
      const value = sum();
      if (!take(')')) throw unexpected();
      return value;
    }
    if (Number.isNaN(Number(tokens[0]))) throw unexpected();
    return Number(tokens.shift());
  }

  const value = sum();
  if (tokens.length) throw unexpected();
  if (!Number.isFinite(value)) throw new Error('The result is not a finite number.');
  return value;
}
