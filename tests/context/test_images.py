import base64
import io
import sys
from types import SimpleNamespace

import pytest
from PIL import Image

from passdown import ImageContent, InputError


def encoded(format, size=(8, 4)):
    output = io.BytesIO()
    Image.new("RGB", size, "red").save(output, format)
    return output.getvalue()


def opened(image):
    return Image.open(io.BytesIO(base64.b64decode(image.url.partition(",")[2])))


PNG = encoded("PNG")
DATA_URL = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"


def test_every_way_to_give_the_same_image_agrees():
    images = {
        ImageContent.from_data_url(DATA_URL, "high"),
        ImageContent.from_base64(base64.encodebytes(PNG).decode(), "image/png", "high"),
        ImageContent.from_bytes(memoryview(PNG), "image/png", "high"),
        ImageContent.from_frame(PNG, "high"),
        ImageContent.from_frame({"data": PNG, "mimeType": "image/png"}, "high"),
        ImageContent.from_frame(SimpleNamespace(data=PNG, mime_type="image/png"), "high"),
    }
    assert images == {ImageContent(DATA_URL, "high")}
    assert ImageContent.from_url("https://example.com/a.png").detail == "auto"


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "WEBP"])
def test_a_files_content_decides_its_type(format, tmp_path):
    path = tmp_path / "picture.bmp"
    path.write_bytes(encoded(format))
    assert ImageContent.from_file(path).url.startswith(f"data:image/{format.lower()};base64,")


def test_a_file_that_is_no_image_is_refused(tmp_path):
    path = tmp_path / "notes.png"
    path.write_text("not a picture")
    with pytest.raises(InputError, match=r"notes\.png is not a PNG"):
        ImageContent.from_file(path)


@pytest.mark.parametrize(
    "frame",
    [
        Image.new("RGBA", (8, 4), "red"),
        SimpleNamespace(data=b"\xff\x00\x00" * 32, width=8, height=4),
        {"data": b"\xff\x00\x00\xff" * 32, "width": 8, "height": 4},
    ],
)
def test_raw_pixels_become_a_jpeg(frame):
    image = opened(ImageContent.from_frame(frame))
    assert (image.format, image.size) == ("JPEG", (8, 4))
    assert image.getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=5)


def test_a_frame_can_be_scaled_down_and_the_original_is_untouched():
    frame = Image.new("RGB", (400, 200))
    for source in (frame, encoded("PNG", frame.size)):
        assert opened(ImageContent.from_frame(source, max_side=100)).size == (100, 50)
    assert frame.size == (400, 200)


def test_only_raw_frames_need_pillow(monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    assert ImageContent.from_frame(PNG).url == DATA_URL
    with pytest.raises(ImportError, match=r"passdown\[images\]"):
        ImageContent.from_frame({"data": b"\0", "width": 1, "height": 1})


@pytest.mark.parametrize(
    ("action", "problem"),
    [
        (lambda: ImageContent.from_url("picture.png"), "not an http"),
        (lambda: ImageContent.from_data_url("https://example.com/a.png"), "not a data: URL"),
        (lambda: ImageContent.from_base64("not base64!", "image/png"), "not base64"),
        (lambda: ImageContent.from_bytes(PNG, "image/png;x,"), "MIME type"),
        (lambda: ImageContent.from_bytes(b"", "image/png"), "empty"),
        (lambda: ImageContent(DATA_URL, "sharp"), "detail is one of"),
        (lambda: ImageContent.from_frame({"data": b"12345", "width": 2, "height": 2}), "5 bytes are not 2x2"),
        (lambda: ImageContent.from_frame(object()), "a frame needs"),
    ],
)
def test_bad_input_is_named(action, problem):
    with pytest.raises(InputError, match=problem):
        action()
