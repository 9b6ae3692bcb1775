"""Each network's fit and predict on a device, beside the CPU: python device_speed.py [DEVICE]."""

import sys

import torch

import tsext
from protocol import seconds
from registry_jobs import job
from tsext.nn import NeuralCore
from tsext.testing._driver import drivers_for


def main(device: str = "accelerator", steps: str = "100") -> None:
    if device == "accelerator":
        if not torch.accelerator.is_available():
            sys.exit("torch finds no accelerator. Name a device, such as cpu.")
        device = torch.accelerator.current_accelerator().type
    print(f"Seconds for {steps} steps at the default sizes; {torch.get_num_threads()} threads.\n")
    print(f"| Network | CPU | {device} | Ratio |\n|---|---|---|---|")
    for estimator in tsext.all_estimators():
        is_network = issubclass(estimator.source, NeuralCore)
        # Pretrained weights would have to be downloaded.
        if not is_network or {"search", "zero_shot"} & {*estimator.capabilities}:
            continue
        driver, times = drivers_for(estimator)["sktime"], []
        for name in ("cpu", device):
            params = {"device": name, "random_state": 0, "verbose": False, "patience": 10**6}
            job(driver, driver.public, params | {"max_steps": 1}, "usual")()
            run = job(driver, driver.public, params | {"max_steps": int(steps)}, "usual")
            times.append(seconds(run))
        cells = f"{times[0]:.2f} | {times[1]:.2f} | {times[0] / times[1]:.1f}x"
        print(f"| {estimator.public_names['sktime']} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
