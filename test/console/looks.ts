import axe from 'axe-core';
import { expect } from 'vitest';

/** Texts that are squeezed into a column of a few characters, and the page itself if it scrolls sideways. */
function squeezed() {
  const texts = [...document.querySelectorAll('main *')].filter(
    (node) => node.children.length === 0 && node.textContent.length > 12,
  );
  const thin = texts.filter((node) => {
    const { width, height } = node.getBoundingClientRect();
    return width > 1 && width < 60 && height > 80;
  });
  return [
    ...thin.map((node) => node.textContent),
    ...(document.documentElement.scrollWidth > innerWidth ? ['the page'] : []),
  ];
}

/** Expects the page to be legible and accessible. SCREENSHOTS=folder keeps a picture of it. */
export async function inspect(page, name, { fullPage = true } = {}) {
  if (process.env.SCREENSHOTS) {
    await page.evaluate('scrollTo(0, 0)');
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage });
  }
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(
    "axe.run({ runOnly: ['wcag2a', 'wcag2aa'], resultTypes: ['violations'] })",
  );
  const faults = [
    ...violations.map(({ id, nodes }) => `${id} ${nodes[0].html.slice(0, 200)}`),
    ...(await page.evaluate(squeezed)),
  ];
  expect.soft(faults, name).toEqual([]);
}
