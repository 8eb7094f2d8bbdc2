interface Props {
  label: string;
  icon: string;
  isOn?: boolean;
  onClick(): void;
}

export function IconButton({ label, icon, isOn, onClick }: Props) {
  return (
    <button title={label} aria-label={label} aria-pressed={isOn} onClick={onClick}>
      <i className={`icon-${icon}`} aria-hidden />
    </button>
  );
}
