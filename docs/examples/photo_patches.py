"""From 2,000 patches of a photograph, 8 by 8 pixels each, to their ten lowest frequencies.

It needs SciPy, Pillow and scikit-learn, whose sample image china.jpg it reads.
"""

import numpy as np
from scipy.fft import dctn
from sklearn.datasets import load_sample_image

import exactnet as en

green = load_sample_image("china.jpg")[:424, :, 1]
patches = green.reshape(53, 8, 80, 8).swapaxes(1, 2).reshape(-1, 8, 8)
patches = np.random.default_rng(0).permutation(np.unique(patches, axis=0))[:2000]
lowest = np.add.outer(range(8), range(8)) < 4

fmt = en.Format("float16")
x = patches.reshape(-1, 64)
y = fmt.round(dctn(patches, axes=(1, 2), norm="ortho")[:, lowest])

net = en.construct(x, y, en.Activation("gelu", fmt))
print(net, en.verify(net, x, y), sep="\n")
