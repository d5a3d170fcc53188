import { useState } from 'preact/hooks';

const NOTICE_MS = 1500;

export function CopyButton({ label, text }: { label: string; text(): string }) {
  const [notice, setNotice] = useState('');
  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text());
      setNotice('Copied');
    } catch {
      setNotice('The browser refused');
    }
    setTimeout(() => setNotice(''), NOTICE_MS);
  }
  return (
    <button type="button" class="small" aria-live="polite" onClick={copy}>
      {notice || label}
    </button>
  );
}
