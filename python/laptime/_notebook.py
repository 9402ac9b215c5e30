"""Shows a report's page in a notebook."""

from html import escape

# The page posts its height, and this script gives that to the frame. Without it, the frame would
# keep its first height and scroll.
_RESIZE_SCRIPT = (
    "window.addEventListener('message', (event) => {"
    " if (event.source === this.contentWindow && event.data.laptimeHeight)"
    " this.style.height = `${event.data.laptimeHeight}px`; });"
    " this.contentWindow.postMessage('height', '*')"
)


def as_iframe(page: str, text: str) -> str:
    """A frame isolates the page from the notebook. A viewer that removes frames shows `text`."""
    return (
        f'<iframe srcdoc="{escape(page)}" sandbox="allow-scripts" title="laptime report"'
        f' style="width: 100%; height: 720px; border: 0" onload="{_RESIZE_SCRIPT}">'
        f"<pre>{escape(text)}</pre></iframe>"
    )
