import { useSyncExternalStore } from "react";

function onThemeChange(listener: () => void) {
  const observer = new MutationObserver(listener);
  observer.observe(document.documentElement, { attributeFilter: ["class"] });
  return () => observer.disconnect();
}

/** React Flow puts its mode in a class that Radix reads too, so the two must agree. */
export function useColorMode(): "light" | "dark" {
  return useSyncExternalStore(onThemeChange, () =>
    document.documentElement.classList.contains("dark") ? "dark" : "light",
  );
}
