const LINK = 14;

/** A flyball governor. Its balls fly out, and lift the collar, with `load`, from 0 to 1. */
export function Governor({ load }: { load: number }) {
  const degrees = 24 + 28 * Math.min(load, 1);
  const collarDrop = 2 * LINK * Math.cos((degrees * Math.PI) / 180);
  return (
    <svg class="governor" viewBox="0 0 48 44" aria-hidden="true">
      <path d="M24 2v39M17 41h14" />
      <path d="M21 5h6" style={{ translate: `0 ${collarDrop}px` }} />
      {[1, -1].map((side) => (
        <g key={side} style={{ transformOrigin: '24px 5px', rotate: `${side * degrees}deg` }}>
          <path d="M24 5v19" />
          <path d={`M24 19v${LINK}`} style={{ transformOrigin: '24px 19px', rotate: `${-2 * side * degrees}deg` }} />
          <circle cx="24" cy="28" r="5.5" />
        </g>
      ))}
    </svg>
  );
}
