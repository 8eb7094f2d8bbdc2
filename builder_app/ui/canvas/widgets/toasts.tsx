import type { ExternalToast, toast as Toast } from "sonner";
import { InlineCode } from "./InlineCode";

/** Other toasts only repeat a name that someone typed, so their backticks stay. */
export function withCodeInErrors(toast: typeof Toast): typeof Toast {
  const error = (title: string, options: ExternalToast & { title?: string } = {}) =>
    toast.error(<InlineCode text={title} />, {
      ...options,
      ...(options.title && { title: <InlineCode text={options.title} /> }),
      description: options.description && <InlineCode text={String(options.description)} />,
    });
  return Object.assign(toast.bind(null), toast, { error });
}
