'use client';

import { useEffect } from 'react';
import { conform } from '../../conformance.mjs';

export default function Page() {
  useEffect(() => {
    globalThis.outcome = conform(new URLSearchParams(location.search).get('model'));
  }, []);
  return <p>flyball conformance</p>;
}
