"""The genetic algorithm against DEAP with a NumPy fitness function, on one thread.

python benchmarks/genetic.py

Both get the same users, operators, population and generations, and so make the same number of fitness calls.
"""

import random
import time

import numpy as np
from deap import base, creator, tools
from yoda_accuracy import EXPERTS, ITEMS, MUTATIONS, POPULATION, TERMS, TOP, C, Problem

from metasearch_sim.broker.methods.yoda.wish_index import crisp

USERS, GENERATIONS = 20, 50

creator.create("Fitness", base.Fitness, weights=(1.0,))
creator.create("Profile", list, fitness=creator.Fitness)


def numpy_fitness(problem, user):
    """Work on the experts' lists alone, which is several times quicker than an experts × items matrix."""
    table, wishes = crisp(TERMS), problem.index.wishes
    docs = wishes.docs.ravel().astype(np.intp)
    b = np.zeros(ITEMS, np.float32)
    b[problem.docs[user]] = problem.b[user]
    length = np.linalg.norm(b)

    def fitness(profile):
        q = np.zeros(ITEMS, np.float32)
        np.maximum.at(q, docs, (table[profile[-1], profile[:-1], None] * wishes.values).ravel())
        top = np.argpartition(-q, TOP)[:TOP]
        top = top[q[top] > 0]
        if not len(top):
            return 0.0
        wished, liked = q[top], b[top]
        return float(wished @ liked / (np.sqrt(wished @ wished) * length) + C * liked.sum() / len(top))

    return fitness


def with_deap(fitness):
    def scored(profile):
        profile.fitness.values = (fitness(profile),)
        return profile

    members = [scored(creator.Profile([0] * (EXPERTS + 1)))]
    for member in range(1, POPULATION):
        density = (EXPERTS + 1) ** (member / (POPULATION - 1) - 1)
        genes = (random.randrange(TERMS) if random.random() < density else 0 for _ in range(EXPERTS + 1))
        members.append(scored(creator.Profile(genes)))
    for _ in range(GENERATIONS):
        # A plain copy of each parent spares DEAP its usual deepcopy.
        young = [creator.Profile(each) for each in tools.selTournament(members, POPULATION - 1, tournsize=2)]
        for mother, father in zip(young[::2], young[1::2], strict=False):
            tools.cxTwoPoint(mother, father)
        for child in young:
            for _ in range(MUTATIONS):
                child[random.randrange(len(child))] = random.randrange(TERMS)
        members = tools.selBest(members, 1) + [scored(child) for child in young]
    return tools.selBest(members, 1)[0]


def timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def main():
    random.seed(1)
    problem = Problem.draw(USERS, noise=0.2)
    problem.evolved(1)  # loads the kernels
    calls = USERS * (POPULATION + GENERATIONS * (POPULATION - 1))
    runs = {
        "ours": timed(lambda: problem.evolved(GENERATIONS)),
        "DEAP": timed(lambda: np.uint8([with_deap(numpy_fitness(problem, user)) for user in range(USERS)])),
    }
    for name, (seconds, profiles) in runs.items():
        accuracy = problem.accuracy(profiles).mean()
        print(f"{name}: {seconds:6.3f} s, {calls / seconds:9,.0f} fitness calls/s, accuracy {accuracy:.2f}")
    print(f"{runs['DEAP'][0] / runs['ours'][0]:.0f} times")


if __name__ == "__main__":
    main()
