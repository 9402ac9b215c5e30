"""Shows a report's page in a notebook."""

from html import escape

# The page says how tall it is. Without this, the frame keeps its first height and scrolls.
_FIT = (
    "window.addEventListener('message', (event) => {"
    " if (event.source === this.contentWindow && event.data.laptimeHeight)"
    " this.style.height = `${event.data.laptimeHeight}px`; });"
    " this.contentWindow.postMessage('height', '*')"
)


def framed(page: str, text: str) -> str:
    """The frame keeps the page apart from the notebook. Viewers that remove frames show `text`."""
    return (
        f'<iframe srcdoc="{escape(page)}" sandbox="allow-scripts" title="laptime report"'
        f' style="width: 100%; height: 720px; border: 0" onload="{_FIT}">'
        f"<pre>{escape(text)}</pre></iframe>"
    )
